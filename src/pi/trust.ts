import {
  type ExtensionContext,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { ownArguments } from "./command.ts";

/** Whether a Pi that was started in `cwd` would trust it without asking. */
export function hasSavedTrust(agentFolder: string, cwd: string): boolean {
  const userSettings = SettingsManager.create(cwd, agentFolder, { projectTrusted: false });
  return new ProjectTrustStore(agentFolder).get(cwd) ?? userSettings.getDefaultProjectTrust() === "always";
}

/** Pi also calls a folder trusted when it has nothing that Pi protects, and then no person has been asked. */
export function isTrustedByPerson(ctx: ExtensionContext, agentFolder: string): boolean {
  if (!ctx.isProjectTrusted()) return false;
  const isApproved = ownArguments().projectTrustOverride === true;
  return isApproved || hasTrustRequiringProjectResources(ctx.cwd) || hasSavedTrust(agentFolder, ctx.cwd);
}
