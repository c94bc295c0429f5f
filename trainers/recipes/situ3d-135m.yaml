# The bundled checkpoint. docs/training.md lists the files that it reads under --data.
base_model: HuggingFaceTB/SmolLM2-135M-Instruct

# These validation scans give the detector's error rates and train answering. Their poses never train grounding.
detector: {annotated: layouts/annotated, detected: layouts/detected, scans: splits/sqa3d_val_fit.txt}

args:
  learning_rate: 1.5e-3
  head_learning_rate: 7.0e-4
  lr_scheduler_type: linear
  warmup_steps: 0.05
  weight_decay: 0.02
  adam_beta2: 0.98
  per_device_eval_batch_size: 32
  logging_steps: 0.05
  save_steps: 500

stages:
  - name: alignment
    trainer: alignment
    args: {per_device_train_batch_size: 96, train_point_encoder: true}
    train:
      - &derived {kind: derived, task: caption, rows: 9000, scenes: layouts/annotated, scans: splits/scannet_train.txt}
      - {<<: *derived, task: describe, rows: 4000}
      - &procedural {kind: derived, task: caption, rows: 2500, procedural: 200}
      - {<<: *procedural, task: describe, rows: 2000}
    eval:
      - {<<: *derived, rows: 64, scans: splits/sqa3d_val_dev.txt}

  - name: anchors
    trainer: grounding
    args: {per_device_train_batch_size: 96, heads: [anchor]}
    train:
      - &situations {kind: sqa3d-localization, path: sqa3d, scenes: layouts/annotated}
    eval:
      - &val_situations {<<: *situations, split: val, scenes: layouts/detected}

  - name: instruction
    trainer: instruction
    args: {per_device_train_batch_size: 48, heads: [anchor], head_weight: 0.1, eval_steps: 0.5}
    train:
      - {kind: paired, path: sqa3d, scenes: layouts/annotated, questions: sqa3d/train_questions_without_scenes.jsonl, solved_repeats: 24, stated_repeats: 4}
      - &questions {kind: sqa3d, path: sqa3d, scenes: layouts/annotated, repeat: 2}
      - {<<: *questions, split: val, scans: splits/sqa3d_val_fit.txt, scenes: layouts/detected, repeat: 1}
      - {<<: *derived, task: ask, rows: 14000}
      - {<<: *procedural, task: ask, rows: 1000}
      - {<<: *derived, task: caption, rows: 1500}
      - {<<: *derived, task: describe, rows: 1000}
      - {kind: scan2cap, path: scanrefer, scenes: layouts/annotated}
      - {<<: *situations, limit: 5000}
    eval:
      - {kind: sqa3d, path: sqa3d, split: val, scans: splits/sqa3d_val_dev.txt, scenes: layouts/detected}
      - *val_situations
