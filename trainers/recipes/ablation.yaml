# Table 5's last row at the size of situ3d-135m: stage one, then anchors with bins. The other ablations extend it, and
# all see the same situations the same number of times. Stage one's captions are from templates, not from a VLM.
base_model: HuggingFaceTB/SmolLM2-135M-Instruct
detector: {annotated: layouts/annotated, detected: layouts/detected, scans: splits/sqa3d_val_fit.txt}
args: {lora_rank: 8, learning_rate: 1.0e-3, lr_scheduler_type: linear, warmup_steps: 0.05, per_device_train_batch_size: 64, logging_steps: 0.25}
stages:
  - name: alignment
    trainer: alignment
    train:
      - {kind: derived, task: caption, rows: 6400, scenes: layouts/annotated, scans: splits/scannet_train.txt}
  - name: grounding
    trainer: grounding
    train:
      - {kind: sqa3d-localization, path: sqa3d, scenes: layouts/annotated}
