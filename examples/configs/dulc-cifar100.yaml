# DULC on CIFAR-100 (Table 2). docs/dulc.md says which settings are the paper's.
# Under asymmetric noise, add --confidence-penalty 1.
from_scratch: true
backbone: preact_resnet18
width: 64
image_size: 32
policy: cifar10
epochs: 350
warmup_epochs: 30
decay_epochs: 140
batch_size: 64
optimizer: sgd
learning_rate: 0.02
ramp_epochs: 0
weight_decay: 5.0e-4
average_decay: 0
temperature: 0.5
mixup: 4
contrastive_weight: 0.025
oversampling: false
