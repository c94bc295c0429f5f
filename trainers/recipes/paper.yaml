# The paper's model and settings (its section 9), which is also the last row of its Tables 4, 5 and 6. It used four GPUs
# of 80 GB. docs/reproduce.md lists the files that this reads under --data.
base_model: meta-llama/Llama-3.1-8B-Instruct
point_encoder: uni3d/model.pt
dtype: bfloat16
config:
  {use_labels: false, word_picks: false, answer_from_pose: false, pose_head: anchor, find_head: token, answer_beams: 5, answer_max_tokens: 256}
processor: {max_objects: 60, num_points: 1024, max_text_tokens: 256, objects_first: false}
args: {lora_rank: 16, lora_alpha: 16, learning_rate: 2.0e-4, per_device_train_batch_size: 8, save_steps: 1000}

stages:
  - name: alignment
    trainer: alignment
    augmentation: &plain
      {mirror: 0, drop_structure: 0, drop_colors: 0, drop_scores: 0, drop_points: 0, drop_labels: 0, drop_situation: 0, drop_pose: 0}
    train:
      - {kind: view2cap, path: view2cap}

  - name: grounding
    trainer: grounding
    augmentation: *plain
    train:
      - {kind: view2cap, path: view2cap, task: locate}
      - {kind: sqa3d-localization, path: sqa3d, scenes: scans}

  - name: instruction
    trainer: instruction
    augmentation: *plain
    questions_per_row: 1
    train:
      - {kind: viewqa, path: view2cap}
      - {kind: sqa3d, path: sqa3d, scenes: scans}
      - {kind: sqa3d-localization, path: sqa3d, scenes: scans}
      - {kind: scanqa, path: scanqa, scenes: scans}
      - {kind: scan2cap, path: scanrefer, scenes: scans}
      - {kind: scanrefer, path: scanrefer, scenes: scans}
