# accelerate launch --config_file ddp.yaml -m situ3d_cli train paper --data DATA
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 4
mixed_precision: bf16
