import { ProjectTrustStore, SettingsManager } from "@earendil-works/pi-coding-agent";

/** Whether a Pi that was started in `cwd` would trust it without asking. */
export function hasSavedTrust(agentFolder: string, cwd: string): boolean {
  const userSettings = SettingsManager.create(cwd, agentFolder, { projectTrusted: false });
  return new ProjectTrustStore(agentFolder).get(cwd) ?? userSettings.getDefaultProjectTrust() === "always";
}
