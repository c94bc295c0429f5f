# Table 5, second row: anchors, with the yaw regressed.
extends: ablation-bins
config: {yaw_bins: 0}
