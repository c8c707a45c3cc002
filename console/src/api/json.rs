//! A request's JSON body. Axum's own extractor would turn on a feature of serde_json that the root manifest rules out.

use std::fmt::Display;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;

pub(super) struct Json<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Json<T> {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        // Another site's form cannot send this type.
        if !request.headers().get(header::CONTENT_TYPE).is_some_and(|it| it.to_str().is_ok_and(is_json)) {
            let message = "Expected request with `Content-Type: application/json`";
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, message).into_response());
        }
        let body = Bytes::from_request(request, state).await.map_err(IntoResponse::into_response)?;
        parse(&body).map(Self).map_err(IntoResponse::into_response)
    }
}

fn is_json(content_type: &str) -> bool {
    let essence = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    essence
        .strip_prefix("application/")
        .is_some_and(|subtype| subtype == "json" || subtype.ends_with("+json"))
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, (StatusCode, String)> {
    let mut reader = serde_json::Deserializer::from_slice(body);
    let value = serde_path_to_error::deserialize(&mut reader)
        .map_err(|cause| if cause.inner().is_data() { misfit(cause) } else { malformed(cause) })?;
    reader.end().map_err(malformed)?;
    Ok(value)
}

fn misfit(cause: impl Display) -> (StatusCode, String) {
    (
        StatusCode::UNPROCESSABLE_ENTITY,
        format!("Failed to deserialize the JSON body into the target type: {cause}"),
    )
}

fn malformed(cause: impl Display) -> (StatusCode, String) {
    (StatusCode::BAD_REQUEST, format!("Failed to parse the request body as JSON: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_json_types_are_taken() {
        assert!(
            ["application/json", "Application/JSON; charset=utf-8", "application/a+json"]
                .into_iter()
                .all(is_json)
        );
        assert!(
            !["", "text/json", "text/plain; application/json", "application/jsonp"].into_iter().any(is_json)
        );
    }

    #[test]
    fn malformed_json_is_told_from_json_of_another_shape() {
        let read = |body: &str| parse::<Vec<u8>>(body.as_bytes()).map_err(|(status, _)| status.as_u16());
        assert_eq!(["[1]", "[1", "[1] 2", "[true]"].map(read), [Ok(vec![1]), Err(400), Err(400), Err(422)]);
    }
}
