# Table 5, "+ Discrete bins": anchors and bins, with no View2Cap.
extends: paper
skip: [alignment, instruction]
stages: [{name: grounding, train: [{kind: sqa3d-localization, path: sqa3d, scenes: scans}]}]
