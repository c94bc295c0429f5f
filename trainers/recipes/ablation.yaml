# Table 5's last row at the size of situ3d-135m: its own first two stages. The other ablations extend it, and all see
# each of SQA3D's training situations once. In float32, so any CPU runs them.
extends: situ3d-135m
dtype: float32
config: {field_members: 1, field_misfit_rate: 0.0}
skip: [instruction, first-pointer, second-pointer-start, second-pointer-end, object-field, first-field-start, first-field-middle, first-field-end, second-field, third-field]
stages:
  - {name: alignment, args: &plain {bf16: false, compile_layers: false}}
  - {name: anchors, args: *plain}
