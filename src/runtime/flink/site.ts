import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, hasEnded, type JobState } from '../../flink/cluster/cluster.ts';
import { Gateway } from '../../flink/cluster/gateway.ts';
import { JobManager, pollMs } from '../../flink/cluster/job-manager.ts';
import { Progress } from '../../flink/cluster/progress.ts';
import { Rest } from '../../flink/cluster/rest.ts';
import { type Deployment, type Deployments, readDeployments, writeDeployments } from '../../flink/deployments.ts';
import { stateFolder } from '../../flink/options.ts';
import { Resources } from '../../flink/resources.ts';
import { secretsOf } from '../../flink/secrets.ts';
import { FreshetError } from '../../support/errors.ts';
import type { Reporter } from '../../support/reporter.ts';
import type { FlinkProject } from './compile.ts';

/** A project's cluster, and the record of what it has there. Each step is recorded, so any command can be run again. */
export class Site {
  readonly cluster: Cluster;
  /** Absent if only a gateway is known, which tells nothing of checkpoints and progress. */
  readonly manager: JobManager | undefined;
  readonly host: string;
  readonly resources: Resources;
  record: Deployments;
  readonly #own: FlinkProject;
  readonly #reporter: Reporter;

  constructor(own: FlinkProject, reporter: Reporter) {
    const { url, gateway } = own.settings;
    const secrets = secretsOf(own.project);
    this.manager = url ? new JobManager(new Rest(url, 'flink.url', secrets)) : undefined;
    const cluster = gateway ? new Gateway(new Rest(gateway, 'flink.gateway', secrets)) : this.manager;
    if (!cluster)
      throw new FreshetError('No cluster is named.', {
        place: 'freshet.yaml',
        hint: "Set flink.url to the JobManager's REST address, such as http://localhost:8081.",
      });
    this.cluster = cluster;
    this.host = new URL(url ?? gateway ?? '').host;
    this.resources = new Resources(own.project, own.folder, reporter);
    this.record = readDeployments(own.folder);
    this.#own = own;
    this.#reporter = reporter;
  }

  save(changes: Partial<Deployments>): void {
    this.record = { ...this.record, ...changes };
    writeDeployments(this.#own.folder, this.record);
  }

  update(deployment: Deployment): Deployment {
    this.save(this.record.next?.id === deployment.id ? { next: deployment } : { serving: deployment });
    return deployment;
  }

  /** A job whose submission was cut short is found by its name. */
  async find({
    job,
    jobName,
    isStopped,
    cluster,
    id,
  }: Deployment): Promise<{ job: string | undefined; state: JobState }> {
    const jobs = await (this.manager ?? this.cluster).jobs();
    const [running] = [...jobs].find(([, it]) => it.name === jobName && !hasEnded(it.state)) ?? [];
    const state = jobs.get(running ?? job ?? '')?.state ?? 'UNKNOWN';
    if (state === 'UNKNOWN' && !isStopped && cluster !== this.host)
      throw new FreshetError(`${id} was deployed to ${cluster}, where it may still be running.`, {
        hint: 'Name that cluster again, and run `freshet flink stop` first.',
      });
    return { job: running ?? job, state };
  }

  /** Says whether it was running. */
  async suspend(deployment: Deployment): Promise<boolean> {
    const { job, state } = await this.find(deployment);
    if (!job || hasEnded(state)) return false;
    const savepoint = await this.cluster.suspend(
      job,
      `${stateFolder(this.#own.settings, this.#own.folder, deployment.id)}/savepoints`,
    );
    this.update({ ...deployment, job, savepoint, isStopped: true });
    return true;
  }

  async cancel(deployment: Deployment): Promise<void> {
    const { job, state } = await this.find(deployment);
    if (!job || hasEnded(state)) return;
    await this.cluster.cancel(job);
    while (!hasEnded((await this.find(deployment)).state)) await sleep(pollMs);
  }

  async untilCaughtUp(deployment: Deployment): Promise<void> {
    const { job } = await this.find(deployment);
    if (this.manager && job)
      await new Progress(this.manager, deployment, job, this.#own.folder, this.#reporter).untilCaughtUp();
  }

  /** Ends and removes one deployment or both, and any that an earlier command left. */
  async retire(...roles: readonly ('serving' | 'next')[]): Promise<void> {
    for (const role of roles) {
      const deployment = this.record[role];
      if (deployment) this.save({ [role]: undefined, retired: [...this.record.retired, deployment] });
    }
    for (const deployment of this.record.retired) {
      await this.cancel(deployment);
      await this.resources.remove(deployment, this.record.serving);
      this.save({ retired: this.record.retired.filter(({ id }) => id !== deployment.id) });
      this.#reporter.info(`Retired ${deployment.id}.`);
    }
  }
}
