# Table 5, third row: anchors and bins, with no stage one.
extends: ablation
skip: [alignment]
