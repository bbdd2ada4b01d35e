use super::{Result, Store};
use crate::domain::ProjectId;

impl Store {
    /// The project's signing secret; `proposed` becomes it if there is none yet.
    pub async fn signing_secret(&self, project: ProjectId, proposed: &str) -> Result<String> {
        let keep = sqlx::query_scalar::<_, String>(
            "update agent_loops.projects set signing_secret = coalesce(signing_secret, $2)
             where id = $1 returning signing_secret",
        );
        Ok(keep.bind(project.0).bind(proposed).fetch_all(&self.pool).await?.concat())
    }
}
