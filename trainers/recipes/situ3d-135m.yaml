# The bundled checkpoint. docs/training.md lists the files that it reads under --data.
base_model: HuggingFaceTB/SmolLM2-135M-Instruct
dtype: bfloat16
config: {pointer_weight: 0.6, field_members: 2, field_misfit_rate: 0.06}

# These validation scans give the detector's error rates and train answering. Their poses never train grounding.
detector: {annotated: layouts/annotated, detected: layouts/detected, scans: splits/sqa3d_val_fit.txt}
segmenter: {annotated: layouts/annotated, detected: layouts/found, scans: splits/found.txt}

args:
  bf16: true
  train_pointer: false
  learning_rate: 7.0e-4
  lr_scheduler_type: linear
  warmup_steps: 0.05
  weight_decay: 0.05
  adam_beta2: 0.98
  per_device_eval_batch_size: 2
  logging_steps: 0.04
  save_steps: 100

stages:
  # The fields read only the frozen word embeddings, so they train without running the language model.
  - name: second-field
    trainer: grounding
    args: &field {heads: [field], field_member: 1, per_device_train_batch_size: 32, learning_rate: 2.0e-3}
    augmentation: {detector_faults: 0.6, segmenter_faults: 0}
    train:
      - &situations {kind: sqa3d-localization, path: sqa3d, scenes: layouts/annotated, repeat: 9}
      - &derived {kind: derived, task: locate, rows: 14000, scenes: layouts/annotated, scans: splits/scannet_train.txt}
      - &procedural {kind: derived, task: locate, rows: 2000, procedural: 200}
    eval:
      - &val_situations {<<: *situations, split: val, scenes: layouts/detected, limit: 100}

  - name: first-field
    trainer: grounding
    args:
      <<: *field
      field_member: 0
      max_steps: 3500  # A third of the rows.
      warmup_steps: 483
      lr_scheduler_type: polynomial
      lr_scheduler_kwargs: {lr_end: 1.342e-3}
    augmentation: &varied {detector_faults: 0.75, segmenter_faults: 0.1, stretch: 0.7}
    train:
      - {<<: *situations, repeat: 17}
      - {<<: *derived, rows: 30000}
      - {<<: *procedural, rows: 3000}

  - name: first-field-finish
    trainer: grounding
    args: {<<: *field, field_member: 0, learning_rate: 1.3e-3, warmup_steps: 30}
    augmentation: *varied
    train:
      - {<<: *situations, repeat: 5}
      - {<<: *derived, rows: 7000}
      - {<<: *procedural, rows: 800}
    eval: [*val_situations]

  - name: object-field
    trainer: grounding
    args: *field
    train:
      - {kind: scanrefer, path: scanrefer, scenes: layouts/annotated, repeat: 5}
      - {<<: *derived, task: find, rows: 12000}
      - {<<: *procedural, task: find, rows: 600}

  - name: alignment
    trainer: alignment
    args: {per_device_train_batch_size: 4, train_point_encoder: true}
    train:
      - {<<: *derived, task: caption, rows: 400}
      - {<<: *derived, task: describe, rows: 300}
      - {<<: *procedural, task: caption, rows: 50}
      - {<<: *procedural, task: describe, rows: 50}

  - name: anchors
    trainer: grounding
    args: {per_device_train_batch_size: 4, heads: [anchor]}
    train:
      - {<<: *situations, repeat: 1, limit: 1000}

  - name: instruction
    trainer: instruction
    # Long rows, one at a time: on a CPU, padding is as slow as text and each pass has a fixed cost.
    args:
      per_device_train_batch_size: 1
      gradient_accumulation_steps: 2
      heads: [anchor]
      head_weight: 0.2
      max_steps: 1100  # Four fifths of the rows.
      warmup_steps: 70
      lr_scheduler_type: polynomial
      lr_scheduler_kwargs: {lr_end: 1.5585e-04}
    questions_per_row: 28
    train:
      - kind: paired
        path: sqa3d
        scenes: layouts/annotated
        questions: sqa3d/train_questions_without_scenes.jsonl
        solved_repeats: 2
        stated_repeats: 1
        poses: 800
      - &questions {kind: sqa3d, path: sqa3d, split: val, scans: splits/sqa3d_val_fit.txt, scenes: layouts/detected, limit: 400}
      - {<<: *derived, task: ask, rows: 420}
      - {<<: *procedural, task: ask, rows: 30}
      - {<<: *derived, task: caption, rows: 180}
      - {<<: *derived, task: describe, rows: 120}
      - {kind: scan2cap, path: scanrefer, scenes: layouts/annotated, limit: 50}
      - {<<: *situations, repeat: 1, limit: 100}
    eval:
      - {<<: *questions, scans: splits/sqa3d_val_dev.txt, limit: 20}

  - name: pointer
    trainer: instruction
    args: {train_language_model: false, train_pointer: true, bf16: false, per_device_train_batch_size: 8, learning_rate: 2.0e-3, save_steps: 500}
    questions_per_row: 24
    augmentation: {wrong_pose: 0.05}
    train:
      - {kind: paired, path: sqa3d, scenes: layouts/annotated, questions: sqa3d/train_questions_without_scenes.jsonl, solved_repeats: 20, stated_repeats: 6}
      - {<<: *questions, limit: null}
      - {<<: *questions, limit: null, scenes: layouts/annotated}
      - {kind: sqa3d, path: sqa3d, scenes: layouts/annotated, repeat: 2}
      - {<<: *derived, task: ask, rows: 8000}
      - {<<: *procedural, task: ask, rows: 500}
      - {<<: *derived, task: caption, rows: 7000}
      - {<<: *procedural, task: caption, rows: 400}
      - {<<: *derived, task: describe, rows: 3500}
      - {<<: *procedural, task: describe, rows: 200}
      - {kind: scan2cap, path: scanrefer, scenes: layouts/annotated}

  - name: pointer-finish
    trainer: instruction
    args: {train_language_model: false, train_pointer: true, bf16: false, per_device_train_batch_size: 8, learning_rate: 6.0e-4, save_steps: 500}
    questions_per_row: 24
    augmentation: {wrong_pose: 0.05}
    train:
      - {kind: paired, path: sqa3d, scenes: layouts/annotated, questions: sqa3d/train_questions_without_scenes.jsonl, solved_repeats: 2, stated_repeats: 1, poses: 1000}
      - {<<: *questions, limit: 400}
      - {<<: *derived, task: ask, rows: 1500}
      - {<<: *derived, task: caption, rows: 450}
      - {<<: *derived, task: describe, rows: 250}
      - {kind: scan2cap, path: scanrefer, scenes: layouts/annotated, limit: 70}

  - name: pointer-wording
    trainer: instruction
    args: {train_language_model: false, train_pointer: true, bf16: false, per_device_train_batch_size: 8, learning_rate: 1.2e-3, save_steps: 500}
    questions_per_row: 24
    augmentation: {wrong_pose: 0.05}
    train:
      - {kind: paired, path: sqa3d, scenes: layouts/annotated, questions: sqa3d/train_questions_without_scenes.jsonl, solved_repeats: 10, stated_repeats: 3, poses: 3000}
      - {<<: *questions, limit: null}
      - {<<: *derived, task: ask, rows: 7000}
      - {<<: *derived, task: caption, rows: 3000}
      - {<<: *derived, task: describe, rows: 700}
      - {kind: scan2cap, path: scanrefer, scenes: layouts/annotated}
