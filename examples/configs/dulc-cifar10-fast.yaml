# DULC on CIFAR-10 in minutes on a large GPU. Beside dulc-cifar10.yaml: larger batches, milder
# MixUp, an average of the weights, oversampling, and no contrastive loss, whose two extra views
# triple the work. It was tuned at 50% symmetric noise.
# --epochs alone changes the length: the decay follows it. --folds 1 halves the time, where the
# model is wanted and the verdicts are not.
from_scratch: true
backbone: preact_resnet18
width: 64
image_size: 32
policy: cifar10
epochs: 400
warmup_epochs: 30
batch_size: 512
optimizer: sgd
learning_rate: 0.1
ramp_epochs: 3
weight_decay: 5.0e-4
average_decay: 0.995
temperature: 0.65  # at 80% noise and over, use 0.5
mixup: 1
contrastive_weight: 0
compile: true
