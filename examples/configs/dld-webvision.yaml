# DLD on WebVision with CLIP ViT-L/14. Test on its validation set, or on ILSVRC2012's.
# The authors' CIFAR settings are carried over. The encoder's side is ours: see docs/dld.md.
#   labelfix train-dld DATA --test TEST --config examples/configs/dld-webvision.yaml
backbone: vit_large_patch14_clip_quickgelu_224.openai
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
encoder_size: 224
