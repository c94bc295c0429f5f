# Trains on procedural rooms alone, so its weights are free of any data set's terms. It reads no file.
base_model: HuggingFaceTB/SmolLM2-135M-Instruct
config: {connector_size: 192, pointer_weight: 0.7}
args: {lora_rank: 8, learning_rate: 3.0e-3, muon_learning_rate: 5.0e-3, lr_scheduler_type: linear, warmup_steps: 0.05, logging_steps: 0.25}
stages:
  - name: fields
    trainer: grounding
    args: {heads: [field], per_device_train_batch_size: 32}
    train:
      - &rooms {kind: derived, task: locate, rows: 12000, procedural: 200}
      - {<<: *rooms, task: find, rows: 3000}
  - name: instruction
    trainer: instruction
    args: {train_pointer: false, per_device_train_batch_size: 1, learning_rate: 1.0e-3, muon_learning_rate: null}
    train:
      - {<<: *rooms, task: ask, rows: 60}
      - {<<: *rooms, task: caption, rows: 20}
      - {<<: *rooms, task: describe, rows: 20}
  - name: pointer
    trainer: instruction
    args: {train_language_model: false, per_device_train_batch_size: 16}
    train:
      - {<<: *rooms, task: ask, rows: 4000}
      - {<<: *rooms, task: caption, rows: 1200}
      - {<<: *rooms, task: describe, rows: 600}
