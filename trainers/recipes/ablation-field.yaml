# The pose field on the same situations and steps.
extends: ablation-bins
stages:
  - name: anchors
    args: {heads: [field], learning_rate: 3.0e-3, muon_learning_rate: 5.0e-3}
