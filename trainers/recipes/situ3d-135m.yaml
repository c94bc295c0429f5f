# The bundled checkpoint. docs/training.md lists the files that it reads under --data.
base_model: HuggingFaceTB/SmolLM2-135M-Instruct
dtype: bfloat16
config:
  connector_size: 192
  ground_layers: 2
  anchor_reader: true
  field_members: 3
  field_misfit_rate: 0.06
  pointer_weight: 0.6
  pointer_members: 2
  pointer_reads_situation: true

# These validation scans give the detector's error rates and train answering. Their poses never train grounding.
detector: {annotated: layouts/annotated, detected: layouts/detected, scans: splits/sqa3d_val_fit.txt}
segmenter: {annotated: layouts/annotated, detected: layouts/found, scans: splits/found.txt}

args:
  lora_rank: 8
  lr_scheduler_type: linear
  warmup_steps: 0.04
  weight_decay: 0.1
  adam_beta2: 0.98
  logging_steps: 0.1
  save_steps: 200

stages:
  # The paper's three stages.
  - name: alignment
    trainer: alignment
    args:
      <<: &language_model {bf16: true, compile_layers: true, train_pointer: false, learning_rate: 1.0e-3, muon_learning_rate: 1.5e-3}
      per_device_train_batch_size: 4
      train_point_encoder: true
    train:
      - {kind: view2cap, path: view2cap, repeat: 2}
      - &derived {kind: derived, task: caption, rows: 350, scenes: layouts/annotated, scans: splits/scannet_train.txt}
      - {<<: *derived, task: describe, rows: 250}
      - &procedural {kind: derived, task: caption, rows: 40, procedural: 200}
      - {<<: *procedural, task: describe}

  - name: anchors
    trainer: grounding
    args: {<<: *language_model, heads: [anchor], per_device_train_batch_size: 16, muon_learning_rate: 3.0e-3}
    train:
      - &situations {kind: sqa3d-localization, path: sqa3d, scenes: layouts/annotated}

  - name: instruction
    trainer: instruction
    # One row at a time: on a CPU, padding is as slow as text.
    args: {<<: *language_model, heads: [anchor], head_weight: 0.3, per_device_train_batch_size: 1, gradient_accumulation_steps: 6}
    questions_per_row: 28
    augmentation: {wrong_pose: 0.1}
    train:
      - &paired
        kind: paired
        path: sqa3d
        scenes: layouts/annotated
        questions: sqa3d/train_questions_without_scenes.jsonl
        solved_repeats: 2
        stated_repeats: 1
        poses: 800
      - &questions {kind: sqa3d, path: sqa3d, split: val, scans: splits/sqa3d_val_fit.txt, scenes: layouts/detected, limit: 400}
      - {<<: *derived, task: ask, rows: 320}
      - {<<: *procedural, task: ask, rows: 20}
      - {<<: *derived, rows: 180}
      - {<<: *derived, task: describe, rows: 120}
      - &descriptions {kind: scan2cap, path: scanrefer, scenes: layouts/annotated, limit: 60}
      - {<<: *situations, limit: 5000}

  # The rest read only the frozen word embeddings, so they train without running the language model.
  - name: first-pointer
    trainer: instruction
    args: &pointer {train_language_model: false, pointer_member: 0, per_device_train_batch_size: 16, learning_rate: 3.0e-3, muon_learning_rate: 5.0e-3}
    questions_per_row: 24
    augmentation: {wrong_pose: 0.08, detector_faults: 0.7, drop_word: 0.02}
    train:
      - {<<: *paired, solved_repeats: 36, stated_repeats: 8, poses: null}
      - {<<: *questions, limit: null}
      - {<<: *questions, limit: null, scenes: layouts/annotated}
      - {kind: sqa3d, path: sqa3d, scenes: layouts/annotated, repeat: 2}
      - {<<: *derived, task: ask, rows: 17000}
      - {<<: *procedural, task: ask, rows: 600}
      - {<<: *derived, rows: 8000}
      - {<<: *procedural, rows: 400}
      - {<<: *derived, task: describe, rows: 2500}
      - {<<: *procedural, task: describe, rows: 150}
      - {<<: *descriptions, limit: null, repeat: 3}

  - name: second-pointer-start
    trainer: instruction
    args: {<<: *pointer, pointer_member: 1, weight_decay: 0.05}
    questions_per_row: 24
    augmentation: &found {wrong_pose: 0.08, detector_faults: 0.7, segmenter_faults: 0}
    train:
      - {<<: *paired, solved_repeats: 24, stated_repeats: 10, poses: null}
      - {<<: *questions, limit: null}
      - {kind: sqa3d, path: sqa3d, scenes: layouts/annotated}
      - {<<: *derived, task: ask, rows: 6000}

  - name: second-pointer-end
    trainer: instruction
    args: {<<: *pointer, pointer_member: 1, learning_rate: 1.5e-3, muon_learning_rate: 2.0e-3}
    questions_per_row: 24
    augmentation: *found
    train:
      - {<<: *paired, solved_repeats: 6, stated_repeats: 2, poses: 3000}
      - {<<: *questions, limit: null}
      - {<<: *derived, task: ask, rows: 2200}
      - {<<: *procedural, task: ask, rows: 200}
      - {<<: *derived, rows: 3200}
      - {<<: *procedural, rows: 200}
      - {<<: *derived, task: describe, rows: 1000}
      - {<<: *procedural, task: describe, rows: 100}
      - {<<: *descriptions, limit: null, repeat: 2}

  - name: object-field
    trainer: grounding
    args: &field {heads: [field], per_device_train_batch_size: 32, learning_rate: 2.0e-3, weight_decay: 0.05, warmup_steps: 0.05}
    augmentation: {segmenter_faults: 0}
    train:
      - {kind: scanrefer, path: scanrefer, scenes: layouts/annotated, repeat: 5}
      - {<<: *derived, task: find, rows: 12000}
      - {<<: *procedural, task: find, rows: 600}

  # Three pose fields that train in different ways, and so err in different places. The first trains longest.
  - name: first-field-start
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
      - &derived_situations {<<: *derived, task: locate, rows: 30000}
      - &procedural_situations {<<: *procedural, task: locate, rows: 3000}

  - name: first-field-middle
    trainer: grounding
    args: {<<: *field, field_member: 0, learning_rate: 1.3e-3, warmup_steps: 30}
    augmentation: *varied
    train: [{<<: *situations, repeat: 5}, {<<: *derived_situations, rows: 7000}, {<<: *procedural_situations, rows: 800}]

  - name: first-field-end
    trainer: grounding
    args: {heads: [field], field_member: 0, per_device_train_batch_size: 64, learning_rate: 1.5e-3, muon_learning_rate: 2.5e-3, warmup_steps: 50}
    augmentation: {detector_faults: 0.8, segmenter_faults: 0.08, stretch: 0.7, jitter: 0.5, drop_word: 0.03, drop_colors: 0.2}
    train: [{<<: *situations, repeat: 18}, {<<: *derived_situations, rows: 80000}, {<<: *procedural_situations, rows: 4000}]

  - name: second-field
    trainer: grounding
    args: {<<: *field, field_member: 1}
    augmentation: {detector_faults: 0.6, segmenter_faults: 0}
    train: [{<<: *situations, repeat: 9}, {<<: *derived_situations, rows: 14000}, {<<: *procedural_situations, rows: 2000}]

  - name: third-field
    trainer: grounding
    args: {heads: [field], field_member: 2, per_device_train_batch_size: 64, learning_rate: 3.0e-3, muon_learning_rate: 5.0e-3}
    augmentation: {detector_faults: 0.7, segmenter_faults: 0.1, stretch: 0.7, jitter: 0.8, drop_word: 0.06, drop_colors: 0.3}
    train: [{<<: *situations, repeat: 6}, {<<: *derived_situations, rows: 22000}, {<<: *procedural_situations, rows: 1500}]
