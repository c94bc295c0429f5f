# situ3d-135m for one GPU: the stages that run the language model get far more rows, and every layer reads [GRD].
extends: situ3d-135m
dtype: float32
config: {ground_layers: null}
stages:
  - name: alignment
    args: {compile_layers: false, bf16: null, per_device_train_batch_size: 32}
    train:
      - {kind: view2cap, path: view2cap}
      - &derived {kind: derived, task: caption, rows: 9000, scenes: layouts/annotated, scans: splits/scannet_train.txt}
      - {<<: *derived, task: describe, rows: 4000}
      - {kind: derived, task: caption, rows: 1000, procedural: 200}

  - name: anchors
    args: {compile_layers: false, bf16: null, per_device_train_batch_size: 64}
    train:
      - &situations {kind: sqa3d-localization, path: sqa3d, scenes: layouts/annotated, repeat: 8}
      - {<<: *derived, task: locate, rows: 30000}

  - name: instruction
    args: {compile_layers: false, bf16: null, per_device_train_batch_size: 32, gradient_accumulation_steps: 1}
    questions_per_row: 16
    train:
      - {kind: paired, path: sqa3d, scenes: layouts/annotated, questions: sqa3d/train_questions_without_scenes.jsonl, solved_repeats: 16, stated_repeats: 3}
      - {kind: sqa3d, path: sqa3d, split: val, scans: splits/sqa3d_val_fit.txt, scenes: layouts/detected}
      - {kind: sqa3d, path: sqa3d, scenes: layouts/annotated, repeat: 2}
      - {<<: *derived, task: ask, rows: 12000}
      - {<<: *derived, rows: 6000}
      - {<<: *derived, task: describe, rows: 2500}
      - {kind: scan2cap, path: scanrefer, scenes: layouts/annotated, repeat: 3}
      - {<<: *situations, repeat: 1}
