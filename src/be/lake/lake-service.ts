/** An FE never contacts a user's endpoint, so it asks a BE what outside catalogs and their manifests say. */
import { invalid } from '../../common/errors.ts';
import type { RpcServer } from '../../common/rpc/server.ts';
import { LakeService, RestCatalog } from '../../generated/lake.ts';
import type { ExternalStore } from '../../generated/table.ts';
import type { ScopedStore } from '../cache/backend-stores.ts';
import type { ScanEnvironment } from '../cache/fragment-scans.ts';
import type { Errand, RunErrand } from '../workload/errand.ts';
import { listNames } from './list-names.ts';
import { loadTable } from './load-table.ts';
import { readFooters } from './read-footers.ts';
import { ManifestReader } from './read-manifests.ts';
import { RestClient } from './rest-client.ts';

export function serveLake(
  server: RpcServer,
  { stores, storeReader }: Pick<ScanEnvironment, 'stores' | 'storeReader'>,
  runErrand: RunErrand,
): void {
  const charged =
    <Request extends Parameters<RunErrand>[0], Reply>(
      work: (request: Request, errand: Errand, signal: AbortSignal) => Promise<Reply>,
    ) =>
    (request: Request, signal: AbortSignal): Promise<Reply> =>
      runErrand(request, (errand) => work(request, errand, signal));
  /** No store would mean the cluster's own. */
  const outside = (store: ExternalStore | undefined): ScopedStore => {
    if (store?.s3 || store?.hdfs) return stores.resolveScoped(store);
    throw invalid('The request names no store');
  };

  server.unary(
    LakeService.listNames,
    charged(async (request, errand, signal) => ({
      names: await listNames(new RestClient(request.catalog ?? RestCatalog.create(), errand, signal), request),
    })),
  );
  server.unary(
    LakeService.loadTable,
    charged((request, errand, signal) =>
      loadTable(new RestClient(request.catalog ?? RestCatalog.create(), errand, signal), request),
    ),
  );
  server.unary(
    LakeService.readManifestList,
    charged(({ store, key, workloadGroup }, errand, signal) =>
      new ManifestReader(outside(store).store, stores.transferOptions(workloadGroup, signal), errand).list(key),
    ),
  );
  server.unary(
    LakeService.readManifests,
    charged(async ({ store, manifests, workloadGroup }, errand, signal) => {
      const reader = new ManifestReader(outside(store).store, stores.transferOptions(workloadGroup, signal), errand);
      return { manifests: await reader.manifests(manifests) };
    }),
  );
  server.unary(
    LakeService.readFooters,
    charged(({ store, objects, workloadGroup }, errand, signal) =>
      readFooters(storeReader, outside(store), objects, stores.transferOptions(workloadGroup, signal), errand),
    ),
  );
}
