# Add to .gitlab-ci.yml. It expects the images in data/, and a committed baseline:
#   labelfix check data --write-baseline labelfix-baseline.txt
# Set the CI/CD variable LABELFIX_SOURCE to where pip finds labelfix: a Git URL or a wheel.
labels:
  image: python:3.12
  variables:
    LABELFIX_CACHE_DIR: $CI_PROJECT_DIR/.cache/labelfix
    HF_HOME: $CI_PROJECT_DIR/.cache/huggingface
  cache:
    key: labelfix
    paths: [.cache]
    when: always # the features are as good when the gate fails
  before_script:
    - pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
    - pip install "$LABELFIX_SOURCE"
  script:
    - >-
      labelfix check data --baseline labelfix-baseline.txt --fail-on leaks,conflicts
      --out labelfix-run --junit labelfix.xml
  artifacts:
    when: always
    paths: [labelfix-run/report.html]
    reports:
      junit: labelfix.xml
