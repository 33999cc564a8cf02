"""A study's jobs, to be run in this process without Snakemake."""


def jobs_of(plan):
    """In an order that respects what each needs. The last ones are the predictions and the report."""
    jobs = [plan.index(), *map(plan.source, plan.sources), *map(plan.task, plan.tasks), plan.audit()]
    jobs += [*map(plan.homology, plan.sequences), *map(plan.source_kernels, plan.sources), *map(plan.folds, plan.tasks)]
    if any(plan.consensus_for(task, method) for task, method in plan.fits if task in plan.term_tasks):
        jobs.append(plan.consensus())
    jobs += [plan.method(task, method) for task, method in plan.fits]
    jobs += [*map(plan.baseline_scores, plan.term_tasks), *map(plan.subset_scores, plan.term_tasks)]
    return [*jobs, *map(plan.rivals, plan.other_tasks), plan.metrics(), *map(plan.predict, plan.tasks), plan.report()]
