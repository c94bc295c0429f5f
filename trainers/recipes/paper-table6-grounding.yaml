# Table 6, "+ SG module": situation grounding, with no View2Cap.
extends: paper
skip: [alignment]
stages: [{name: grounding, train: [{kind: sqa3d-localization, path: sqa3d, scenes: scans}]}]
