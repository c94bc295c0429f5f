# Table 5, first row: one pose, regressed from [GRD].
extends: ablation-anchors
config: {use_anchors: false}
