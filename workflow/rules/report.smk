rule report:
    input:
        layout.audit,
        rules.evaluate.input,
        rules.predict.input,
    output:
        layout.report,
    log:
        layout.log("report"),
    threads: 1
    resources:
        **sizing.limits(sizing.of("tables")),
    params:
        job=lambda wildcards: plan.report(),
    run:
        this_run.work(params.job, log, threads)
