def scored(methods):
    """What cross-validating each of the methods leaves for one task."""
    files = [layout.assessment("{task}", method) for method in methods]
    return files + [layout.method_file("{task}", method, name) for method in methods for name in TABLES]


TABLES = ("cross_validation.tsv.gz", "terms.tsv")


rule assign_folds:
    input:
        layout.task("{task}"),
        [layout.hits(source) for source in plan.sequences],
    output:
        layout.folds("{task}"),
        layout.task_file("{task}", "folds.tsv"),
    log:
        layout.log("tasks/{task}/folds"),
    threads: 1
    resources:
        **sizing.limits(sizing.of("tables", "task")),
    params:
        job=lambda wildcards: plan.folds(wildcards.task),
    run:
        this_run.work(params.job, log, threads)


def fitted_pieces(wildcards):
    names = pieces(checkpoints.divide_fits, **wildcards)
    return [layout.fit_piece(wildcards.task, wildcards.method, name) for name in names]


checkpoint divide_fits:
    input:
        layout.folds("{task}"),
    output:
        layout.fit_pieces("{task}", "{method}"),
    log:
        layout.log("tasks/{task}/pieces/{method}/divide"),
    localrule: True
    threads: 1
    resources:
        **LIGHT,
    params:
        job=lambda wildcards: plan.divide_fits(wildcards.task, wildcards.method, this_run.piece_minutes),
    run:
        this_run.work(params.job, log, threads)


rule fit_piece:
    input:
        layout.folds("{task}"),
        RECEIPTS,
        lambda wildcards: plan.consensus_for(wildcards.task, wildcards.method),
    output:
        layout.fit_piece("{task}", "{method}", "{piece}"),
    log:
        layout.log("tasks/{task}/pieces/{method}/{piece}"),
    threads: sizing.threads(sizing.of("one_fold", "task"), rivals=1)
    resources:
        **sizing.limits(sizing.of("one_fold", "task")),
    params:
        job=lambda wildcards: plan.method_piece(wildcards.task, wildcards.method, wildcards.piece),
    run:
        this_run.work(params.job, log, threads)


rule cross_validate:
    input:
        layout.folds("{task}"),
        RECEIPTS,
        lambda wildcards: plan.consensus_for(wildcards.task, wildcards.method),
        fitted_pieces,
    output:
        scored(["{method}"]),
        layout.scores("{task}", "{method}"),
        layout.method_file("{task}", "{method}", "weights.tsv"),
    log:
        layout.log("tasks/{task}/methods/{method}"),
    wildcard_constraints:
        task=one_of(plan.term_tasks),
    priority: 1
    threads: sizing.threads(sizing.of("method", "task"), rivals=len(plan.fits))
    resources:
        **sizing.limits(sizing.of("method", "task")),
    params:
        job=lambda wildcards: plan.method(wildcards.task, wildcards.method, fitted_pieces(wildcards)),
    run:
        this_run.work(params.job, log, threads)


rule score_baselines:
    input:
        layout.folds("{task}"),
        [layout.source(source) for source in plan.networks],
    output:
        scored(plan.baselines),
    log:
        layout.log("tasks/{task}/baselines"),
    threads: 1
    resources:
        **sizing.limits(sizing.of("tables", "task")),
    params:
        job=lambda wildcards: plan.baseline_scores(wildcards.task),
    run:
        this_run.work(params.job, log, threads)


rule score_sources:
    input:
        layout.folds("{task}"),
        RECEIPTS,
    output:
        scored(plan.source_subsets),
    log:
        layout.log("tasks/{task}/sources"),
    priority: 1
    threads: sizing.threads(sizing.of("source_subsets", "task"), rivals=len(plan.tasks))
    resources:
        **sizing.limits(sizing.of("source_subsets", "task")),
    params:
        job=lambda wildcards: plan.subset_scores(wildcards.task),
    run:
        this_run.work(params.job, log, threads)


rule collect_metrics:
    input:
        [layout.assessment(task, method) for task in plan.tasks for method in plan.assessed(task)],
        [layout.rivals(task) for task in plan.other_tasks],
    output:
        layout.metrics,
    log:
        layout.log("metrics"),
    threads: 1
    resources:
        **LIGHT,
    params:
        job=lambda wildcards: plan.metrics(),
    run:
        this_run.work(params.job, log, threads)


rule fuse:
    input:
        [
            expand(
                (rules.cross_validate if task in plan.term_tasks else rules.fit_method).output,
                task=task,
                method=method,
            )
            for task, method in plan.fits
        ],


rule evaluate:
    input:
        rules.fuse.input,
        expand(scored([*plan.baselines, *plan.source_subsets]), task=plan.term_tasks),
        expand(rules.assign_folds.output, task=plan.tasks),
        layout.metrics,
