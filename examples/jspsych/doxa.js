// A doxa client for a page on another origin, which the server must list in DOXA_CORS_ORIGINS.

/** Runs an analysis and resolves to its result. In `given`, a table is an array of rows. */
export async function runAnalysis({ server, token }, kind, given) {
  async function call(path, body) {
    const headers = {
      Authorization: `Bearer ${token}`,
      "Content-Type": "application/json",
      Prefer: "wait=30",
    };
    const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
    const response = await fetch(new URL(path, server), { headers, ...options }).catch(() => {
      throw new Error(`No answer. Is doxa running, with ${location.origin} in DOXA_CORS_ORIGINS?`);
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.detail);
    return answer;
  }

  let job = await call(`/v1/analyses/${kind}/jobs`, given);
  while (["queued", "running"].includes(job.state)) job = await call(job.links.self);
  // If the job failed, this throws the reason.
  return call(job.links.result);
}
