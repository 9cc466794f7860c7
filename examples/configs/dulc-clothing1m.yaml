# DULC on Clothing1M (Table 6), from ImageNet weights. docs/dulc.md says which settings are the
# paper's.
backbone: resnet50.tv_in1k
backbone_rate: 1
image_size: 224
policy: imagenet
epochs: 8
warmup_epochs: 1
decay_epochs: 3
batch_size: 32
optimizer: sgd
learning_rate: 0.002
ramp_epochs: 0
weight_decay: 1.0e-3
average_decay: 0
temperature: 0.5
mixup: 0.5
contrastive_weight: 0.025
