# Trains on procedural rooms alone, so its weights are free of any data set's terms. It reads no file.
base_model: HuggingFaceTB/SmolLM2-135M-Instruct
config: {pointer_weight: 0.5}
args: {lora_rank: 8, learning_rate: 1.0e-3, lr_scheduler_type: linear, warmup_steps: 0.05, logging_steps: 0.25}
stages:
  - name: fields
    trainer: grounding
    args: {heads: [field], per_device_train_batch_size: 64, head_learning_rate: 3.0e-3}
    train:
      - &rooms {kind: derived, task: locate, rows: 20000, procedural: 400}
      - {<<: *rooms, task: find, rows: 5000}
  - name: instruction
    trainer: instruction
    args: {per_device_train_batch_size: 16}
    train:
      - {<<: *rooms, task: ask, rows: 3000}
      - {<<: *rooms, task: caption, rows: 1200}
      - {<<: *rooms, task: describe, rows: 600}
