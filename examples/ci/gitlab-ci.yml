# Add to .gitlab-ci.yml. It expects the images in data/, and a committed baseline:
#   labelfix check data --write-baseline labelfix-baseline.txt
# Set the CI/CD variable LABELFIX_SOURCE to one version of labelfix: a wheel, or a Git URL that
# ends in @COMMIT. The cache is keyed by the pinned libraries, so raising one embeds all again.
labels:
  image: python:3.15
  variables:
    LABELFIX_CACHE_DIR: $CI_PROJECT_DIR/.cache/labelfix
    HF_HOME: $CI_PROJECT_DIR/.cache/huggingface
  cache:
    key: labelfix
    paths: [.cache]
    when: always # the features are as good when the gate fails
  before_script:
    - pip install torch==2.16.0 torchvision==0.29.2 --index-url https://download.pytorch.org/whl/cpu
    - >-
      pip install "$LABELFIX_SOURCE" timm==1.1.0 open-clip-torch==4.3.0
      pillow==13.1.0 openvino==2026.5.1 numpy==2.5.5 scipy==1.18.1 faiss-cpu==1.16.1
  script:
    - >-
      labelfix check data --baseline labelfix-baseline.txt --fail-on leaks,conflicts
      --out labelfix-run --junit labelfix.xml
  artifacts:
    when: always
    paths: [labelfix-run/report.html]
    reports:
      junit: labelfix.xml
