/** As in `PARTITION (a, b)` and `TEMPORARY PARTITION (c)`. */
export interface PartitionNames {
  names: string[];
  isTemporary: boolean;
}
