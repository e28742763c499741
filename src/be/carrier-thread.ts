import { becomeCarrier } from '../common/carriers/carrier.ts';
import { feedExchange, sendRows } from './fragments/carried-rows.ts';
import { fetchText } from './load/carried-text.ts';

becomeCarrier([sendRows, feedExchange, fetchText]);
