# The pose field on the same situations and steps.
extends: ablation-bins
args: {heads: [field], head_learning_rate: 3.0e-3}
