#!/bin/bash
# sbatch train.slurm RECIPE DATA OUT
# A job that is requeued, or submitted again, resumes from its last checkpoint.
#SBATCH --job-name=situ3d
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --time=48:00:00
#SBATCH --requeue
set -euo pipefail

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun torchrun --nnodes "$SLURM_NNODES" --nproc-per-node gpu \
  --rdzv-backend c10d --rdzv-endpoint "$first_node:29500" --rdzv-id "$SLURM_JOB_ID" \
  -m situ3d_cli train "$1" --data "$2" --out "$3" --workers 6
