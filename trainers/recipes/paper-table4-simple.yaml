# Table 4: stage one on the simple captions alone.
extends: paper
skip: [grounding, instruction]
stages: [{name: alignment, train: [{kind: view2cap, path: view2cap, category: simple}]}]
