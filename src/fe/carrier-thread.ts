import { becomeCarrier } from '../common/carriers/carrier.ts';
import { relayRows } from './ports/mysql/carried-result.ts';
import { sendFile } from './ports/mysql/client-file.ts';
import { sendText } from './query/external/held-texts.ts';

becomeCarrier([relayRows, sendFile, sendText]);
