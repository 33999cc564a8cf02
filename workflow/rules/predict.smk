rule rank_proteins:
    input:
        lambda wildcards: layout.scores(wildcards.task, plan.predictor_of(wildcards.task)),
        lambda wildcards: plan.consensus_for(wildcards.task, plan.predictor_of(wildcards.task)),
        RECEIPTS,
    output:
        layout.task_file("{task}", "predictions.tsv"),
        layout.task_file("{task}", "scores.tsv.gz"),
        layout.task_file("{task}", "cafa.tsv"),
        layout.task_file("{task}", "fused_edges.tsv"),
        layout.model("{task}"),
        layout.highlights("{task}"),
    log:
        layout.log("tasks/{task}/predictions"),
    wildcard_constraints:
        task=one_of(plan.term_tasks),
    threads: sizing.threads(sizing.of("predictions", "task"), rivals=len(plan.tasks))
    resources:
        **sizing.limits(sizing.of("predictions", "task")),
    params:
        job=lambda wildcards: plan.predict(wildcards.task),
    run:
        this_run.work(params.job, log, threads)


rule predict:
    input:
        expand(rules.rank_proteins.output, task=plan.term_tasks),
        expand(rules.list_predictions.output, task=plan.other_tasks),
