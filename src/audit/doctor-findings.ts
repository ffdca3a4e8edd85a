import type { Refusal } from "../base/refusal.ts";
import type { ParseFrontmatter, Profile } from "../config/profile.ts";
import type { ResolvedConfig } from "../operation/configuration.ts";

export interface Finding {
  readonly check: string;
  readonly level: "ok" | "note" | "problem";
  readonly detail: string;
  readonly fix?: string;
}

export interface Installation {
  readonly agentFolder: string;
  /** Left out where the project is not trusted. */
  readonly project: { readonly repository: string; readonly cwd: string } | undefined;
  readonly pi: { readonly version: string; readonly parseFrontmatter?: ParseFrontmatter } | undefined;
  /** Gives what resolves a profile as a call would. It needs Pi's models, tools and skills. */
  profileResolver?(): Promise<((profile: Profile) => Refusal | undefined) | undefined>;
  /** What a worker without a profile would get. Only a running Pi knows its tools. */
  defaultWorker(): Promise<(Pick<ResolvedConfig, "extensions"> & Partial<ResolvedConfig>) | undefined>;
}

export type Verdict = Omit<Finding, "check">;

/** By the name that the doctor prints. A check that throws is reported as a problem. */
export type Checks = Record<string, (installation: Installation) => Verdict[] | Promise<Verdict[]>>;

export const ok = (detail: string): Verdict[] => [{ level: "ok", detail }];
export const problem = (detail: string, fix: string): Verdict => ({ level: "problem", detail, fix });
export const orElse = (found: Verdict[], detail: string): Verdict[] => (found.length > 0 ? found : ok(detail));
