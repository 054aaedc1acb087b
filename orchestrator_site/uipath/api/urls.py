"""The addresses of the UiPath-compatible API."""

from typing import Any

from django.urls import URLPattern, include, path, re_path
from django.utils.translation import gettext as _
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.views import APIView

from jobs.job_tokens import USERS_AND_JOBS
from orchestrator_site.uipath.api import errors, identity
from orchestrator_site.uipath.api.base import EditedSet, EntitySet
from orchestrator_site.uipath.api.entities.assets import Assets
from orchestrator_site.uipath.api.entities.calendars import Calendars
from orchestrator_site.uipath.api.entities.catalog import Folders, FoldersNavigation, Releases
from orchestrator_site.uipath.api.entities.fleet import (
    FolderMachines,
    FolderRobots,
    FolderSessions,
    Machines,
    Robots,
    Users,
)
from orchestrator_site.uipath.api.entities.item_review import ItemReview
from orchestrator_site.uipath.api.entities.items import QueueItems, TransactionResults
from orchestrator_site.uipath.api.entities.jobs import Jobs
from orchestrator_site.uipath.api.entities.queue_definitions import QueueDefinitions, QueuesAcrossFolders
from orchestrator_site.uipath.api.entities.schedules import ProcessSchedules
from orchestrator_site.uipath.api.metadata import Metadata, ServiceDocument
from tenants.access.uipath_scopes import ANY_AREA

NUMBER = "[0-9]{1,18}"
GUID = "[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}"
ID = rf"\((?P<key>{NUMBER})L?[)]"
ID_OR_KEY = rf"\('?(?P<key>{NUMBER}|{GUID})L?'?[)]"
FOLDER_ID = rf"(?P<folder_id>{NUMBER})L?"
DO = r"/(?:UiPath\.Server\.Configuration\.OData\.|UiPathODataSvc\.)?"


class NotServed(APIView):
    authentication_classes = USERS_AND_JOBS
    area = ANY_AREA
    schema = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        raise NotFound(_("This server does not have Orchestrator's route %s.") % request.path)

    def get_exception_handler(self) -> Any:
        return errors.answer


def route(pattern: str, view: type[EntitySet], **actions: Any) -> URLPattern:
    return re_path(rf"^odata/{pattern}(?:\(\))?/?$", view.as_view(actions))


def entity_set(view: type[EntitySet], key: str = ID) -> list[URLPattern]:
    many, one = {"get": "list"}, {"get": "retrieve"}
    if issubclass(view, EditedSet):
        many, one = many | {"post": "create"}, one | {"put": "update", "delete": "destroy"}
    elif hasattr(view, "destroy"):
        one |= {"delete": "destroy"}
    count = route(rf"{view.entity}/\$count", view, get="count")
    return [route(view.entity, view, **many), count, route(view.entity + key, view, **one)]


SETS = (ProcessSchedules, Calendars, QueueDefinitions, Jobs, Releases, Folders, Machines, Robots, Users)

routes = [
    *(pattern for view in SETS for pattern in entity_set(view)),
    *entity_set(ItemReview, ID_OR_KEY),
    re_path(r"^odata/?$", ServiceDocument.as_view(sets=(*SETS, QueueItems, Assets))),
    re_path(r"^odata/\$metadata/?$", Metadata.as_view(sets=(*SETS, QueueItems, Assets))),
    route(f"ProcessSchedules{DO}SetEnabled", ProcessSchedules, post="set_enabled"),
    route(f"ProcessSchedules{ID}{DO}Activate", ProcessSchedules, post="activate"),
    route(
        rf"ProcessSchedules{DO}GetRobotIdsForSchedule\(key=(?P<key>{NUMBER})L?[)]",
        ProcessSchedules,
        get="robot_ids",
    ),
    route(f"QueueDefinitions{DO}CreateQueue", QueueDefinitions, post="create"),
    route(f"QueueDefinitions{DO}EditQueue", QueueDefinitions, post="edit"),
    route(f"QueueDefinitions{DO}ShareToFolders", QueueDefinitions, post="share"),
    route(f"QueueDefinitions{DO}GetQueuesAcrossFolders", QueuesAcrossFolders, get="list"),
    route(rf"QueueDefinitions{DO}GetByKey\(identifier=(?P<key>{GUID})\)", QueueDefinitions, get="by_key"),
    route(rf"QueueDefinitions{DO}GetQueue\(id=(?P<key>{NUMBER})L?[)]", QueueDefinitions, get="retrieve"),
    route(
        rf"QueueDefinitions{DO}GetFoldersForQueue\(id=(?P<key>{NUMBER})L?[)]", QueueDefinitions, get="folders"
    ),
    route(f"QueueItems{DO}DeleteBulk", ItemReview, post="delete_many"),
    route(f"QueueItems{DO}SetItemReviewStatus", ItemReview, post="retry_many"),
    route(f"QueueItems{DO}GetReviewers", ItemReview, get="reviewers"),
    route(f"Queues{DO}AddQueueItem", QueueItems, post="add"),
    route(f"Queues{DO}BulkAddQueueItems", QueueItems, post="bulk_add"),
    route(f"Queues{DO}StartTransaction", QueueItems, post="start_transaction"),
    route(f"Queues{ID_OR_KEY}{DO}SetTransactionResult", TransactionResults, post="set_result"),
    route(f"QueueItems{ID_OR_KEY}{DO}SetTransactionProgress", QueueItems, post="set_progress"),
    route(rf"Jobs{DO}GetByKey\(identifier=(?P<key>{GUID})\)", Jobs, get="by_key"),
    route(f"Jobs{DO}StartJobs", Jobs, post="start"),
    route(f"Jobs{ID}{DO}StopJob", Jobs, post="stop"),
    route(f"Jobs{DO}StopJobs", Jobs, post="stop_many"),
    route(f"Jobs{DO}RestartJob", Jobs, post="restart"),
    route(f"Jobs{DO}ResumeJob", Jobs, post="resume"),
    route("Assets", Assets, get="list"),
    route(r"Assets/\$count", Assets, get="count"),
    route(f"Assets{DO}GetFiltered", Assets, get="list"),
    route(f"Assets{DO}GetRobotAssetByNameForRobotKey", Assets, post="by_name"),
    route(f"Releases{DO}ListReleases", Releases, get="list"),
    route(f"Robots{DO}GetConfiguredRobots", Robots, get="list"),
    route(rf"Robots{DO}GetRobotsFromFolder\(folderId={FOLDER_ID}[)]", FolderRobots, get="list"),
    route(rf"Folders{DO}GetMachinesForFolder\(key={FOLDER_ID}[)]", FolderMachines, get="list"),
    route(
        rf"Sessions{DO}GetMachineSessionRuntimesByFolderId\(folderId={FOLDER_ID}[)]",
        FolderSessions,
        get="list",
    ),
    re_path(
        r"^api/FoldersNavigation/GetFoldersForCurrentUser/?$", FoldersNavigation.as_view({"get": "search"})
    ),
]

urlpatterns = [
    *routes,
    path("identity_/connect/token", identity.Token.as_view(), name="client-token"),
    # On premises it has no underscore. Scripts put an organisation, or the whole of their URL, before it.
    re_path("^(?:.+/)?identity_?/connect/token/?$", identity.Token.as_view()),
    # The token says which tenant is meant, so the organisation and tenant in a path may be anything.
    re_path(
        "^.+/(?=odata|api/FoldersNavigation/)", include([*routes, re_path("^odata/.", NotServed.as_view())])
    ),
    re_path("^odata/.", NotServed.as_view()),
    re_path("^[^/]+/.+/orchestrator_/", NotServed.as_view()),
]
