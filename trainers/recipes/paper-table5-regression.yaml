# Table 5, "LEO w. SG": one pose, regressed from [GRD].
extends: paper-table5-anchors
config: {use_anchors: false}
