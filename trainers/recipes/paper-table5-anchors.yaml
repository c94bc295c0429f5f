# Table 5, "+ Anchor": the yaw is regressed.
extends: paper-table5-bins
config: {yaw_bins: 0}
