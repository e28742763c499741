/** MariaDB's COM_STMT_BULK_EXECUTE, which brings the parameters of many executions. */
import { BulkheadError } from '../../../common/errors.ts';
import { PayloadReader } from '../../../common/mysql/payload.ts';
import type { ParameterRow } from '../../statements/load/values.ts';
import { NULL_PARAMETER, type ParameterType, readParameter } from './parameters.ts';

const Indicator = { VALUE: 0, NULL: 1, DEFAULT: 2 } as const;

/** They are decoded as they are read, since they take many times the packet's memory. */
export function* parameterRows(bytes: Buffer, types: readonly ParameterType[]): Iterable<ParameterRow> {
  for (const reader = new PayloadReader(bytes); reader.remaining > 0; ) {
    yield types.map((type) => {
      const indicator = reader.uint(1);
      if (indicator === Indicator.VALUE) return readParameter(reader, type);
      if (indicator === Indicator.NULL) return NULL_PARAMETER;
      if (indicator === Indicator.DEFAULT) return undefined;
      throw new BulkheadError('NOT_SUPPORTED', 'A parameter of a bulk command must be a value, NULL or DEFAULT');
    });
  }
}
