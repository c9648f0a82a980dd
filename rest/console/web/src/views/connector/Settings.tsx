import { param, setParams } from "../../lib/address";
import type { Config } from "../../lib/config";
import { matches } from "../../lib/format";
import { Empty, Search } from "../../ui/parts";

export function Settings({ config }: { config: Config }) {
  const shown = Object.entries(config).filter((entry) => matches(param("q"), ...entry));
  return (
    <>
      <div class="toolbar">
        <Search value={param("q")} label="Search settings" onInput={(q) => setParams({ q })} />
      </div>
      <div class="card">
        <dl class="config">
          {shown.map(([key, value]) => (
            <div key={key}>
              <dt>{key}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        {shown.length === 0 && <Empty title="No setting matches" icon="search" />}
      </div>
    </>
  );
}
