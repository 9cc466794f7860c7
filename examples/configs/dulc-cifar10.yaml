# DULC on CIFAR-10, as close to the paper as its text allows (Table 2). It takes hours on a GPU.
# The paper gives the network, the policy and the early range of the weights; docs/dulc.md says
# where the rest comes from. Under asymmetric noise, add --confidence-penalty 1.
from_scratch: true
backbone: preact_resnet18
width: 64
image_size: 32
policy: cifar10
epochs: 350
warmup_epochs: 10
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
