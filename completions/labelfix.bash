# shellcheck shell=bash
# Written by `python completions/generate.py`. Do not edit.
_labelfix() {
    local current=${COMP_WORDS[COMP_CWORD]} words=
    case "$COMP_CWORD ${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]} $current" in
        '1 '*) words='clean review report apply undo check train-dulc precorrect train-dld predict extract-features inject-noise --version --help' ;;
        *' clean --effort '*) words='fast auto thorough' ;;
        *' clean --runtime '*) words='auto int8 half float32' ;;
        *' clean --device '*) words='auto cpu cuda mps' ;;
        *' apply --drop '*) words='duplicates variants leaks outliers blank dark blurry tiny unreadable' ;;
        *' check --fail-on '*) words='leaks conflicts' ;;
        *' check --allow '*) words='leaks conflicts outliers lost-classes' ;;
        *' check --effort '*) words='fast auto thorough' ;;
        *' check --runtime '*) words='auto int8 half float32' ;;
        *' check --device '*) words='auto cpu cuda mps' ;;
        *' train-dulc --policy '*) words='cifar10 imagenet' ;;
        *' train-dulc --optimizer '*) words='sgd adamw' ;;
        *' train-dulc --precision '*) words='bfloat16 float32' ;;
        *' train-dulc --effort '*) words='fast auto thorough' ;;
        *' train-dulc --runtime '*) words='auto int8 half float32' ;;
        *' train-dulc --device '*) words='auto cpu cuda mps' ;;
        *' precorrect --metric '*) words='cosine euclidean' ;;
        *' precorrect --targets '*) words='posterior vote' ;;
        *' precorrect --effort '*) words='fast auto thorough' ;;
        *' precorrect --runtime '*) words='auto int8 half float32' ;;
        *' precorrect --device '*) words='auto cpu cuda mps' ;;
        *' train-dld --sample-from '*) words='zero noise' ;;
        *' train-dld --metric '*) words='cosine euclidean' ;;
        *' train-dld --targets '*) words='posterior vote' ;;
        *' train-dld --optimizer '*) words='sgd adamw' ;;
        *' train-dld --precision '*) words='bfloat16 float32' ;;
        *' train-dld --effort '*) words='fast auto thorough' ;;
        *' train-dld --runtime '*) words='auto int8 half float32' ;;
        *' train-dld --device '*) words='auto cpu cuda mps' ;;
        *' predict --runtime '*) words='auto int8 half float32' ;;
        *' predict --device '*) words='auto cpu cuda mps' ;;
        *' extract-features --view '*) words='plain weak strong' ;;
        *' extract-features --runtime '*) words='auto int8 half float32' ;;
        *' extract-features --device '*) words='auto cpu cuda mps' ;;
        *' inject-noise --kind '*) words='symmetric asymmetric instance' ;;
        *' inject-noise --runtime '*) words='auto int8 half float32' ;;
        *' inject-noise --device '*) words='auto cpu cuda mps' ;;
        *' clean '*' -'*) words='--class-names --probabilities --effort --second-model --out --features --decisions --group-column --group-regex --seed --backbone --weights --image-size --runtime --device --root --path-column --label-column --config --json --help' ;;
        *' review '*' -'*) words='--port --browser --no-browser --config --json --help' ;;
        *' report '*' -'*) words='--truth --top --html --skip --config --json --help' ;;
        *' apply '*' -'*) words='--to --in-place --no-in-place --decisions --dry-run --no-dry-run --only-decided --no-only-decided --min-confidence --label-unlabelled --no-label-unlabelled --drop --rename --link --no-link --config --json --help' ;;
        *' undo '*' -'*) words='--dry-run --no-dry-run --config --json --help' ;;
        *' check '*' -'*) words='--max-error-rate --max-class-error-rate --fail-on --allow --max-unreadable --baseline --write-baseline --junit --markdown --class-names --probabilities --effort --second-model --out --features --decisions --group-column --group-regex --seed --backbone --weights --image-size --runtime --device --root --path-column --label-column --config --json --help' ;;
        *' train-dulc '*' -'*) words='--from-scratch --no-from-scratch --frozen-size --width --last-blocks --backbone-rate --freeze-batch-norm --no-freeze-batch-norm --policy --flip --no-flip --feature-dropout --folds --warmup-epochs --confidence-penalty --temperature --decay-epochs --decay-start --decay-centre --mixup --contrastive-weight --oversampling --no-oversampling --strong-augmentation --no-strong-augmentation --sharpening --no-sharpening --jsd --no-jsd --jsd-normalization --no-jsd-normalization --linear-decay --no-linear-decay --cross-entropy --no-cross-entropy --test --test-features --epochs --batch-size --learning-rate --ramp-epochs --optimizer --weight-decay --average-decay --precision --compile --no-compile --resume --method-only --no-method-only --effort --second-model --class-names --out --features --decisions --group-column --group-regex --seed --backbone --weights --image-size --runtime --device --root --path-column --label-column --config --json --help' ;;
        *' precorrect '*' -'*) words='--strong-features --neighbours --metric --targets --method-only --no-method-only --effort --second-model --class-names --out --features --decisions --group-column --group-regex --seed --backbone --weights --image-size --runtime --device --root --path-column --label-column --config --json --help' ;;
        *' train-dld '*' -'*) words='--precorrection --no-precorrection --directional --no-directional --direct --no-direct --sample-from --width --feature-dropout --noise-label-dropout --sampling-steps --folds --image-encoder --no-image-encoder --encoder --encoder-size --encoder-pretrained --no-encoder-pretrained --strong-features --neighbours --metric --targets --test --test-features --epochs --batch-size --learning-rate --ramp-epochs --optimizer --weight-decay --average-decay --precision --compile --no-compile --resume --method-only --no-method-only --effort --second-model --class-names --out --features --decisions --group-column --group-regex --seed --backbone --weights --image-size --runtime --device --root --path-column --label-column --config --json --help' ;;
        *' predict '*' -'*) words='--out --features --weights --runtime --device --root --path-column --label-column --config --json --help' ;;
        *' extract-features '*' -'*) words='--out --view --backbone --weights --image-size --runtime --device --root --path-column --label-column --config --json --help' ;;
        *' inject-noise '*' -'*) words='--kind --rate --out --seed --include-true-class --no-include-true-class --class-map --features --backbone --weights --image-size --runtime --device --root --path-column --label-column --config --json --help' ;;
    esac
    # With no word to offer, `-o default` completes file names.
    # shellcheck disable=SC2207
    COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _labelfix labelfix
