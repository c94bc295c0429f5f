# Table 6's first row: neither situation grounding nor View2Cap.
extends: paper
skip: [alignment, grounding]
stages:
  - name: instruction
    train:
      - {kind: viewqa, path: view2cap}
      - {kind: sqa3d, path: sqa3d, scenes: scans}
      - {kind: scanqa, path: scanqa, scenes: scans}
      - {kind: scan2cap, path: scanrefer, scenes: scans}
      - {kind: scanrefer, path: scanrefer, scenes: scans}
