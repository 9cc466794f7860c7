# DULC on the first 50 classes of WebVision (Table 4). docs/dulc.md says which settings are the
# paper's.
from_scratch: true
backbone: resnet50
image_size: 224
policy: imagenet
epochs: 100
warmup_epochs: 1
decay_epochs: 40
batch_size: 32
optimizer: sgd
learning_rate: 0.01
ramp_epochs: 0
weight_decay: 1.0e-3
average_decay: 0
temperature: 0.5
mixup: 0.5
contrastive_weight: 0.025
