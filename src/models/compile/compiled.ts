import type { Answer, ModelFile } from '../../project/project.ts';
import type { Field } from '../../store/session.ts';
import type { Problem } from '../../support/errors.ts';
import type { Named } from '../names.ts';
import type { ModelPlan } from '../stage.ts';
import type { Learned } from './model.ts';

/** A model that is not stored. */
export interface View extends Named {
  /** One SELECT, which names what it reads as users do. */
  readonly sql: string;
  readonly columns: readonly Field[];
  /** The same for as long as its rows would be. */
  readonly version: string;
  /** The names of the functions that must be provided to read it, if any. */
  readonly calls?: readonly string[];
}

/** A query of a template's, and the answer that the model was rendered with. */
export interface Asked {
  readonly sql: string;
  readonly answer: Answer;
  /** The labels of the relations that it reads. */
  readonly inputs: readonly string[];
  readonly readsClock: boolean;
}

/** A model has a plan, a view, a question or a problem. */
export interface CompiledModel {
  /** Its `sql` is final, unless the model has a question or its template failed. */
  readonly file: ModelFile;
  /** The labels of the relations and views that it names, in its SQL or in its template's queries. */
  readonly inputs: readonly string[];
  readonly plan?: ModelPlan;
  readonly view?: View;
  /** A query of its template's, in DuckDB's SQL, to be run once its inputs are built and learned as an answer. */
  readonly question?: string;
  readonly asked?: readonly Asked[];
  readonly problem?: Problem;
  /** It reads a PIVOT that has yet to meet the data, so its problem may be only a column that is still to come. */
  readonly awaitsData?: boolean;
  /** It reads a table that a job has yet to make. */
  readonly awaitsJob?: boolean;
  /** Its only problem is that something which it reads has a question. */
  readonly awaitsAnswer?: boolean;
  /** What still holds of what running it has shown. */
  readonly learned?: Learned;
}
