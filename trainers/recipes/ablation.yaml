# Table 5's last row at the size of situ3d-135m: its own first two stages. The other ablations extend it, and all see
# each of SQA3D's training situations once.
extends: situ3d-135m
config: {field_members: 1, field_misfit_rate: 0}
skip: [instruction, first-pointer, second-pointer-start, second-pointer-end, object-field, first-field-start, first-field-middle, first-field-end, second-field, third-field]
