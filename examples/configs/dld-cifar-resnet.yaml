# DLD+ResNet on CIFAR-10 or CIFAR-100: an ImageNet ResNet-34 extracts the features.
#   labelfix train-dld DATA --test TEST --config examples/configs/dld-cifar-resnet.yaml
backbone: resnet34.tv_in1k
image_size: 224
targets: vote
neighbours: 50
metric: cosine
width: 512
direct: true
sample_from: noise
sampling_steps: 5
feature_dropout: 0
noise_label_dropout: 0
epochs: 200
batch_size: 200
optimizer: adamw
weight_decay: 0
learning_rate: 0.001
ramp_epochs: 5
average_decay: 0.999
image_encoder: true
encoder: resnet34
encoder_size: 64
