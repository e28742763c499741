import { BulkheadError, type ErrorCode } from '../../../common/errors.ts';

/** A login that failed through its own fault, and counts against the client. The message may be empty. */
export class LoginRefusal extends BulkheadError {
  constructor(reason = '', code: ErrorCode = 'ACCESS_DENIED') {
    super(code, reason);
  }
}
