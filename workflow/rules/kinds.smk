# The tasks that do not assign terms. Which rivals a task has depends on its data, so one file vouches for them all.


rule fit_method:
    input:
        layout.folds("{task}"),
        RECEIPTS,
    output:
        layout.assessment("{task}", "{method}"),
        layout.scores("{task}", "{method}"),
        layout.method_file("{task}", "{method}", "cross_validation.tsv.gz"),
        layout.method_file("{task}", "{method}", "weights.tsv"),
    log:
        layout.log("tasks/{task}/methods/{method}"),
    wildcard_constraints:
        task=one_of(plan.other_tasks),
    priority: 1
    threads: sizing.threads(sizing.of("method", "task"), rivals=len(plan.fits))
    resources:
        **sizing.limits(sizing.of("method", "task")),
    params:
        job=lambda wildcards: plan.method(wildcards.task, wildcards.method),
    run:
        this_run.work(params.job, log, threads)


rule score_rivals:
    input:
        layout.folds("{task}"),
        RECEIPTS,
    output:
        layout.rivals("{task}"),
    log:
        layout.log("tasks/{task}/rivals"),
    priority: 1
    threads: sizing.threads(sizing.of("source_subsets", "task"), rivals=len(plan.tasks))
    resources:
        **sizing.limits(sizing.of("source_subsets", "task")),
    params:
        job=lambda wildcards: plan.rivals(wildcards.task),
    run:
        this_run.work(params.job, log, threads)


rule list_predictions:
    input:
        lambda wildcards: layout.scores(wildcards.task, plan.predictor_of(wildcards.task)),
        RECEIPTS,
    output:
        layout.task_file("{task}", "predictions.tsv"),
    log:
        layout.log("tasks/{task}/predictions"),
    wildcard_constraints:
        task=one_of(plan.other_tasks),
    threads: sizing.threads(sizing.of("predictions", "task"), rivals=len(plan.tasks))
    resources:
        **sizing.limits(sizing.of("predictions", "task")),
    params:
        job=lambda wildcards: plan.predict(wildcards.task),
    run:
        this_run.work(params.job, log, threads)
