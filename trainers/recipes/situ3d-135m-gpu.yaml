# situ3d-135m with four pose fields and far more rows, for one GPU. docs/training.md lists the files that it reads under --data.
base_model: HuggingFaceTB/SmolLM2-135M-Instruct
config: {pointer_weight: 0.5, field_members: 4, field_misfit_rate: 0.08}

# These validation scans give the detector's error rates and train answering. Their poses never train grounding.
detector: {annotated: layouts/annotated, detected: layouts/detected, scans: splits/sqa3d_val_fit.txt}
segmenter: {annotated: layouts/annotated, detected: layouts/found, scans: splits/found.txt}

args:
  lora_rank: 8
  learning_rate: 1.2e-3
  head_learning_rate: 1.0e-3
  lr_scheduler_type: linear
  warmup_steps: 0.04
  weight_decay: 0.05
  adam_beta2: 0.98
  per_device_eval_batch_size: 32
  logging_steps: 0.05
  save_steps: 1000

stages:
  # The fields read only the frozen word embeddings, so they train without running the language model.
  - name: pose-field
    trainer: grounding
    args: &field {heads: [field], per_device_train_batch_size: 192, head_learning_rate: 3.5e-3, weight_decay: 0.1}
    augmentation: {detector_faults: 0.75, stretch: 0.7}
    train:
      - &situations {kind: sqa3d-localization, path: sqa3d, scenes: layouts/annotated, repeat: 36}
      - &derived {kind: derived, task: locate, rows: 120000, scenes: layouts/annotated, scans: splits/scannet_train.txt}
      - &procedural {kind: derived, task: locate, rows: 8000, procedural: 200}

  - name: object-field
    trainer: grounding
    args: {<<: *field, per_device_train_batch_size: 96}
    train:
      - {kind: scanrefer, path: scanrefer, scenes: layouts/annotated, repeat: 10}
      - {<<: *derived, task: find, rows: 50000}
      - {<<: *procedural, task: find, rows: 2000}

  - name: alignment
    trainer: alignment
    args: {per_device_train_batch_size: 64, train_point_encoder: true}
    train:
      - {kind: view2cap, path: view2cap, repeat: 3}
      - {<<: *derived, task: caption, rows: 9000}
      - {<<: *derived, task: describe, rows: 4000}
      - {<<: *procedural, task: caption, rows: 1000}
      - {<<: *procedural, task: describe, rows: 1000}

  - name: anchors
    trainer: grounding
    args: {per_device_train_batch_size: 96, heads: [anchor]}
    train:
      - {<<: *situations, repeat: 4}
      - {<<: *derived, rows: 16000}
      - {<<: *derived, task: find, rows: 6000}

  - name: instruction
    trainer: instruction
    args: {per_device_train_batch_size: 48, heads: [anchor], head_weight: 0.5}
    questions_per_row: 16
    augmentation: {wrong_pose: 0.1}
    train:
      - kind: paired
        path: sqa3d
        scenes: layouts/annotated
        questions: sqa3d/train_questions_without_scenes.jsonl
        solved_repeats: 32
        stated_repeats: 8
      - &questions {kind: sqa3d, path: sqa3d, split: val, scans: splits/sqa3d_val_fit.txt, scenes: layouts/detected, repeat: 2}
      - {<<: *questions, scenes: layouts/annotated}
      - {kind: sqa3d, path: sqa3d, scenes: layouts/annotated, repeat: 2}
      - {<<: *derived, task: ask, rows: 21000}
      - {<<: *procedural, task: ask, rows: 600}
      - {<<: *derived, task: caption, rows: 9000}
      - {<<: *procedural, task: caption, rows: 300}
      - {<<: *derived, task: describe, rows: 3000}
      - {kind: scan2cap, path: scanrefer, scenes: layouts/annotated, repeat: 4}
      - {<<: *situations, repeat: 1}
